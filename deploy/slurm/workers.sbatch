#!/bin/bash
# sbatch [SLURM_OPTION...] workers.sbatch [WORKER_OPTION...]: runs a Shoal worker on each node of the allocation.
# Each offers what Slurm gave on its node, and leaves after SHOAL_IDLE_EXIT with no work. See docs/slurm.md.
#SBATCH --job-name=shoal-workers
#SBATCH --ntasks-per-node=1
#SBATCH --no-kill
# Slurm warns every process of a step, users' commands too, so this is a signal that programs ignore by default.
#SBATCH --signal=URG@300
set -euo pipefail

# In MiB; 0 if the job has all of the node's memory, or Slurm does not share it out.
allocated_memory() {
  if [[ -v SLURM_MEM_PER_CPU ]]; then
    echo $((SLURM_MEM_PER_CPU * SLURM_CPUS_ON_NODE))
  elif [[ -v SLURM_MEM_PER_GPU ]]; then
    echo $((SLURM_MEM_PER_GPU * SLURM_GPUS_ON_NODE))
  else
    echo "${SLURM_MEM_PER_NODE:-0}"
  fi
}

run_worker() {
  set -euo pipefail
  # The worker finds only limits that the kernel enforces, and Slurm may be set to enforce none.
  offer=(--resource "cpu=$SLURM_CPUS_ON_NODE")
  memory=$(allocated_memory)
  ((memory == 0)) || offer+=(--resource "memory=${memory}MiB")
  [[ -v SLURM_STEP_GPUS ]] || export CUDA_VISIBLE_DEVICES=

  folder=$(mktemp --directory --tmpdir shoal-worker.XXXXXX)
  trap 'rm -rf "$folder"' EXIT
  shoal worker --dir "$folder" --name "$SLURMD_NODENAME-$SLURM_JOB_ID" --label "slurm_job=$SLURM_JOB_ID" \
    --idle-exit "${SHOAL_IDLE_EXIT:-5m}" --drain-time "${SHOAL_DRAIN_TIME:-4m}" "${offer[@]}" "$@" &
  worker=$!

  # A second SIGTERM would cut the drain short. So Slurm's own, which reaches the worker too, is not passed on.
  trap 'interrupted=yes; trap - URG; kill -TERM "$worker" || true' URG
  trap 'interrupted=yes' TERM
  interrupted=yes
  while [[ $interrupted ]]; do
    interrupted='' status=0
    wait "$worker" || status=$?
  done
  exit "$status"
}

if ! command -v shoal >/dev/null; then
  echo "error: shoal is not on the job's PATH" >&2
  exit 2
fi
# Only the first node has a copy of this file. One worker's end must not end the others.
exec srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --cpu-bind=none \
  --export=ALL --mpi=none --no-kill --kill-on-bad-exit=0 --wait=0 --label \
  bash -c "$(declare -f allocated_memory run_worker); run_worker \"\$@\"" shoal-worker "$@"
