#!/bin/bash
# A study shared among the tasks of a SLURM array: sbatch examples/study.slurm VIDEOS RESULTS
# If a task fails or runs out of time, submit the whole array again. It skips what is finished.
#SBATCH --job-name=mien
#SBATCH --array=1-8
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=1G
#SBATCH --time=2:00:00

# Each task brings the summary and the overview up to date, so the last to end leaves them whole.
exec mien analyze "$1" --out-dir "$2" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
    --episodes .csv --summary "$2/summary.csv"
