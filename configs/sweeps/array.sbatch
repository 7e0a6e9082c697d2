#!/bin/bash
# One shard of a sweep in each task of a Slurm job array, and then their merge:
#
#   job=$(sbatch --parsable array.sbatch million.yaml --engine analytic)
#   sbatch --dependency=afterany:$job --wrap 'wsmodel merge shard-*.csv -o all.csv'
#
# To measure, add --gres=gpu:1 before this file's name, and --measure after the sweep's. A task that is
# requeued or submitted again, alone (--array=2) or with others, goes on where it stopped.
#SBATCH --array=0-3
#SBATCH --requeue
#SBATCH --output=shard-%a.log
set -euo pipefail

# Slurm describes only the tasks of this submission, which may be a few of the sweep's. So the shards that
# have begun say how many there are. Before any has, a whole array does, or else the one above.
first=0
count=4
if ((SLURM_ARRAY_TASK_COUNT > 1 && SLURM_ARRAY_TASK_MIN <= 1 &&
  SLURM_ARRAY_TASK_COUNT == SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1)); then
  first=$SLURM_ARRAY_TASK_MIN
  count=$SLURM_ARRAY_TASK_COUNT
fi
begun='^shard-([0-9]+)\.csv[.a-z]* shard ([0-9]+)/([0-9]+) '
for file in shard-*.csv shard-*.csv.partial; do
  if [[ "$file $(head -n 1 "$file" 2>/dev/null)" =~ $begun ]]; then
    first=$((BASH_REMATCH[1] - BASH_REMATCH[2]))
    count=${BASH_REMATCH[3]}
    break
  fi
done

shard=shard-$SLURM_ARRAY_TASK_ID.csv
[[ -e $shard ]] || wsmodel sweep "$@" --shard "$((SLURM_ARRAY_TASK_ID - first))/$count" -o "$shard"
