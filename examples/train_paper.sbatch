#!/bin/bash
# Both stages of a recipe on several nodes. DATA and RUN must be on a file system that all share.
#
#   sbatch examples/train_paper.sbatch paper DATA RUN
#
# A job that is requeued or submitted again resumes from its last checkpoint.
#SBATCH --job-name=par3d
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=200G
#SBATCH --time=48:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
recipe=${1:?give a recipe} data=${2:?give the prepared datasets} run=${3:?give a run folder}

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export OMP_NUM_THREADS=1
srun --cpus-per-task "$SLURM_CPUS_PER_TASK" --kill-on-bad-exit torchrun \
  --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node gpu \
  --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$first_node:29500" \
  -m -- par3d_training train "$recipe" --data "$data" --run "$run" --workers 7
