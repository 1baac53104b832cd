#!/bin/sh
unset SLURM_JWT
exec >>{{ log | sh }} 2>&1
job="rockpkg: Slurm job $SLURM_JOB_ID"
end() {
    echo "$job ended with status $1"
    exit "$1"
}
trap 'end {{ stopped }}' TERM
echo "$job on $SLURMD_NODENAME"
{% if needs %}
# Slurm drops a dependency on a job that it has forgotten, and NFS may be late. The task would build its needs again.
waited=0
has() {
    until [ -e "$1" ]; do
        [ $((waited += 1)) -le {{ seconds }} ] || end {{ lacks_a_need }}
        sleep 1
    done
}
{% for record in needs %}
has {{ record | sh }}
{% endfor %}
{% endif %}
{{ words | map("sh") | join(" ") }} --jobs "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}"
end $?
