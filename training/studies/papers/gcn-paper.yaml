# Bouhandi, Morin and Hamon (2022), table 3. The published scores are the mean macro F1 of three runs.
title: Adapting BERT with a vocabulary graph (Bouhandi et al. 2022)

# Give each with --input NAME=PATH. Runs that need a missing one are left out; "" downloads an open corpus.
inputs:
  i2b2:
  bc5cdr: ""
  bert: google-bert/bert-base-cased

seeds: 3
options: {preset: gcn-paper, model_name_or_path: "${bert}"}

tasks:
  i2b2: {data: "${i2b2}", metric: macro_f1}
  bc5cdr: {data: "${bc5cdr}", metric: macro_f1}

models:
  bilstm-crf:
  gcn:
  bert:
  vgcn-vanilla: {architecture: vgcn-bert, fusion: concat}
  vgcn-add: {architecture: vgcn-bert, fusion: add}
  vgcn-embedding: {architecture: vgcn-bert, fusion: embedding}

pairs:
  - [bert, vgcn-vanilla]
  - [bert, vgcn-add]
  - [bert, vgcn-embedding]

published:
  bilstm-crf: {i2b2: 82.0, bc5cdr: 79.2}
  gcn: {i2b2: 63.7, bc5cdr: 78.6}
  bert: {i2b2: 87.2, bc5cdr: 85.5}
  vgcn-vanilla: {i2b2: 87.4, bc5cdr: 86.2}
  vgcn-add: {i2b2: 87.7, bc5cdr: 86.3}
  vgcn-embedding: {i2b2: 88.9, bc5cdr: 86.7}
