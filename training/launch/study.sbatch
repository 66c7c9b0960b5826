#!/bin/bash
# sbatch training/launch/study.sbatch STUDY.yaml --output_dir OUT
# Each element takes whichever runs are free, and the last to end writes the whole report.
#SBATCH --job-name=graftbert-study
#SBATCH --array=1-8
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --time=20:00:00
#SBATCH --requeue

graftbert compare "$@"
