#!/usr/bin/env bash
# Starts a one-node Slurm with its own configuration and key, and checks that a campaign sharded over it finds exactly
# what one process does. The cluster lives in a network namespace that has nothing but loopback.
# usage: slurm.sh STICKLER [COUNT]
set -euo pipefail
PATH=$PATH:/usr/sbin
stickler=$(realpath "$1")
count=${2:-60}

if [[ -z ${STICKLER_SLURM_ISOLATED:-} ]]; then
  as_root=()
  ((EUID == 0)) || as_root=(--map-root-user)
  STICKLER_SLURM_ISOLATED=1 exec unshare "${as_root[@]}" --net --uts "$0" "$@"
fi
hostname localhost
ip link set lo up
# Slurm's name lookups fail on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

work=$(mktemp -d)
daemons=()
finish() {
  ((${#daemons[@]} == 0)) || kill "${daemons[@]}"
  wait
  rm -rf "$work"
}
trap finish EXIT
cd "$work"
chmod 755 .
mkdir state spool

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=stickler
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END

# await WHAT COMMAND...
await() {
  for _ in {1..120}; do
    "${@:2}" && return
    sleep 0.5
  done
  echo "slurm.sh: $1 did not start" >&2
  tail ./*.log >&2
  exit 1
}
node_is_idle() { [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; }

mungekey --create --keyfile munge.key
munged --foreground --key-file "$work/munge.key" --socket "$work/munge.socket" --pid-file "$work/munge.pid" \
  --seed-file "$work/munge.seed" 2>munge.log &
daemons+=($!)
await munge test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
daemons+=($!)
slurmd -D >slurmd.log 2>&1 &
daemons+=($!)
await Slurm node_is_idle

# Status 1 means findings.
campaign() { "$stickler" fuzz --cc riscv64-unknown-elf-gcc --seed 1 --count "$count" "$@" || (($? == 1)); }
campaign --out alone
campaign --out "under slurm" --slurm --shards 3

test -d "under slurm/shards/3-of-3"
diff <(sort alone/results.jsonl) <(sort "under slurm/results.jsonl")
diff --recursive alone/findings "under slurm/findings"
echo "slurm.sh: both campaigns have the same $count results and the same findings"
