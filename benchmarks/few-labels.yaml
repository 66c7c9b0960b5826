# graftbert compare benchmarks/few-labels.yaml --input kb=KB bc5cdr=BC5CDR abstracts=TEXT --output_dir curve
title: How many labelled documents does a tagger need?
inputs: {kb: , bc5cdr: , abstracts: }
options: {model_name_or_path: google/bert_uncased_L-2_H-128_A-2, eval_strategy: "no"}
seeds: 3
models:
  bert: {}
  enhanced-bert: {knowledge: "${kb}"}
tasks:
  bc5cdr-0: {task: bc5cdr, data: "${bc5cdr}", corpus: "${abstracts}", models: [enhanced-bert], train_documents: 0, types: ["Disease=C,F03", Chemical=D]}
  bc5cdr-10: {task: bc5cdr, data: "${bc5cdr}", corpus: "${abstracts}", models: [enhanced-bert], train_documents: 10}
  bc5cdr-50: {task: bc5cdr, data: "${bc5cdr}", corpus: "${abstracts}", models: [enhanced-bert], train_documents: 50}
  bc5cdr-500: {task: bc5cdr, data: "${bc5cdr}", models: [enhanced-bert], train_documents: 500}
