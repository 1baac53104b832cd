#!/bin/bash
# A Slurm cluster of three nodes on 127.0.0.1. It needs root. tests/integration/cluster/rig.rs drives it.
#
#   slurm-local.sh DIR PORT [SETTING]...
#
# It prints "ready", and serves until its standard input ends, so it cannot outlive a test that was
# killed. Then it deletes DIR. A line with a node's name crashes that node, jobs and all. The line
# "slurmctld" crashes the controller, and "restart" starts it again. Each line is printed back.
# DIR/run/controller has the controller's process id. Each SETTING is a line for slurm.conf.
# It takes the ports PORT to PORT+3. DIR must be short, as it holds sockets.
set -euo pipefail

dir=$1 port=$2
shift 2
export SLURM_CONF=$dir/slurm.conf PATH=$PATH:/usr/sbin
declare -A daemons

# await SECONDS COMMAND...: polls until COMMAND succeeds.
await() {
    local end=$((SECONDS + $1))
    shift
    until "$@"; do
        if [ $SECONDS -ge $end ]; then
            tail -n 20 "$dir"/log/*
            return 1
        fi
        sleep 0.1
    done
}

# start NAME COMMAND...: runs a daemon in namespaces of its own. Slurm binds to what the host's name
# resolves to, and its jobs detach, so that only the end of a PID namespace surely ends them.
start() {
    local name=$1
    shift
    # shellcheck disable=SC2016 # The inner shell expands it.
    unshare --uts --pid --fork --kill-child --mount-proc \
        bash -c 'hostname localhost || exit; "$@" & sleep infinity & wait' "$name" "$@" \
        </dev/null >>"$dir/log/$name" 2>&1 &
    daemons[$name]=$!
}

stop() {
    local init
    if init=$(pgrep -P "${daemons[$1]}"); then kill -KILL "$init"; fi
    wait "${daemons[$1]}" || :
    unset "daemons[$1]"
}

finish() {
    for name in "${!daemons[@]}"; do stop "$name"; done
    rm -rf "$dir"
}

listening() { [ -n "$(ss -Hltn "sport = :$port")" ]; }
all_idle() { [ "$(sinfo -h -N -p build -o %t 2>/dev/null | grep -cx idle)" = 3 ]; }

start_controller() {
    start slurmctld slurmctld -D
    await 30 listening
    pgrep -x slurmctld -P "$(pgrep -P "${daemons[slurmctld]}")" >"$dir/run/controller"
}

trap finish EXIT
mkdir -p "$dir"/{run,log,state,spool/n{1,2,3}}
cat >"$SLURM_CONF" <<END
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
# The default is to listen on every address.
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
# cred_expire is also how long a requeued job waits.
AuthInfo=socket=$dir/run/munge.sock,cred_expire=10
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/run/slurmctld.pid
SlurmdPidFile=$dir/run/%n.pid
SlurmdLogFile=$dir/log/%n.steps
MailProg=/bin/true
MpiDefault=none
# No cgroups, so no limit but time is enforced, and the nodes claim CPUs that they share.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdTimeout=10
KillWait=2
ReturnToService=0
SchedulerParameters=batch_sched_delay=0,sched_interval=1
$(for n in 1 2 3; do echo "NodeName=n$n NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + n)) CPUs=2 RealMemory=2048"; done)
PartitionName=build Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=long Nodes=ALL MaxTime=INFINITE State=UP
$(printf '%s\n' "$@")
END
# Slurm 23.11 and later set up cgroups unless they are told not to.
case $(sinfo --version) in
*" 22."* | *" 23.02"*) ;;
*) echo CgroupPlugin=disabled >"$dir/cgroup.conf" ;;
esac

mungekey --create --keyfile="$dir/munge.key"
start munged munged --foreground --origin=127.0.0.1 --key-file="$dir/munge.key" --socket="$dir/run/munge.sock" \
    --pid-file="$dir/run/munged.pid" --seed-file="$dir/run/munged.seed"
await 30 test -S "$dir/run/munge.sock"
start_controller
for node in n1 n2 n3; do start $node slurmd -D -N $node; done
await 60 all_idle
echo ready
while read -r line; do
    if [ "$line" = restart ]; then start_controller; else stop "$line"; fi
    echo "$line"
done
