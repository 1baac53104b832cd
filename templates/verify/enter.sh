# Runs trial.sh in an overlay of this machine. The mounts are private, and end with this process.
set -e
overlay() {
    mkdir -p "$1/upper" "$1/work"
    mount -t overlay overlay -o "lowerdir=/,upperdir=$1/upper,workdir=$1/work$2" root
}
mkdir root memory
# Unless it is volatile, an overlay flushes the whole disk as it ends. Not every file system can hold its changes.
overlay disk ,volatile 2>/dev/null || { mount -t tmpfs tmpfs memory && overlay memory; }
mount -t proc proc root/proc
mount --rbind /dev root/dev
mount -t tmpfs tmpfs root/run
mkdir root/run/trial
cp client-config key.asc trial.sh root/run/trial
[ ! -e base.rpm ] || cp base.rpm root/run/trial
{% if folder %}
mkdir root{{ mount }}
mount -o bind,ro {{ folder | sh }} root{{ mount }}
{% endif %}
: >entered
exec chroot root /usr/bin/env -i HOME=/root LC_ALL=C DEBIAN_FRONTEND=noninteractive \
    PATH=/usr/sbin:/usr/bin:/sbin:/bin sh /run/trial/trial.sh 2>&1
