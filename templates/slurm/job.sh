#!/bin/sh
unset SLURM_JWT
exec >>{{ log | sh }} 2>&1
echo "rockpkg: Slurm job $SLURM_JOB_ID on $SLURMD_NODENAME"
exec {{ words | map("sh") | join(" ") }} --jobs "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}"
