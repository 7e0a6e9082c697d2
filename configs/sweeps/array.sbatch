#!/bin/bash
# One shard of a sweep in each task of a Slurm job array, and then their merge:
#
#   job=$(sbatch --parsable array.sbatch million.yaml --engine analytic)
#   sbatch --dependency=afterany:$job --wrap 'wsmodel merge shard-*.csv -o all.csv'
#
# To measure, add --gres=gpu:1 before this file's name, and --measure after the sweep's. A task that is
# requeued, or an array that is submitted again, goes on where it stopped.
#SBATCH --array=0-3
#SBATCH --requeue
#SBATCH --output=shard-%a.log
set -euo pipefail

shard=shard-$SLURM_ARRAY_TASK_ID.csv
[[ -e $shard ]] || wsmodel sweep "$@" --shard slurm -o "$shard"
