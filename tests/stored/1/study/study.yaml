seeds: 1
options: {model_name_or_path: enhanced-bert, max_steps: 2}
tasks:
  ner: {train_file: study/data.jsonl, validation_file: study/data.jsonl, test_file: study/data.jsonl}
models:
  linked: {abbreviations: true}
  unlinked: {abbreviations: false}
