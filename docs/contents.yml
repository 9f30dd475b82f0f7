root: README
subtrees:
  - caption: The paper
    entries:
      - file: notebooks/00_index
      - glob: notebooks/0[1-9]_*
      - file: notebooks/10_appendix_e_extensions
      - file: notebooks/11_appendix_f_cifar10h_votes
      - file: notebooks/11_appendix_f_cifar10h
      - file: notebooks/12_talk
  - caption: Beyond the paper
    entries:
      - glob: notebooks/1[3-9]_*
      - glob: notebooks/2[0-9]_*
  - caption: Learning and teaching
    entries:
      - file: docs/install
      - file: docs/glossary
      - file: docs/teaching
      - file: docs/notebooks
  - caption: Manual
    entries:
      - file: docs/commands
      - file: docs/formats
      - file: docs/labels
      - file: docs/aggregation
      - file: docs/scoring
      - file: docs/compare
      - file: docs/recorder
      - file: docs/images
      - file: docs/beyond
      - file: docs/benchmarks
      - file: docs/architecture
      - file: docs/reference
