root: README
subtrees:
  - caption: The paper
    entries:
      - file: notebooks/00_index
      - file: docs/results
      - glob: notebooks/0[1-3]_*
      - file: notebooks/04_experiments
      - file: notebooks/04_fresh_draws
      - file: notebooks/04_why
      - glob: notebooks/0[5-9]_*
      - file: notebooks/10_appendix_e_extensions
      - file: notebooks/11_appendix_f_cifar10h_votes
      - file: notebooks/11_appendix_f_cifar10h
      - file: notebooks/12_talk
      - file: notebooks/13_real_crowds
  - caption: Beyond the paper
    entries:
      - file: docs/beyond
      - glob: notebooks/beyond/1[5-9]_*
      - glob: notebooks/beyond/2[0-9]_*
  - caption: Running and teaching
    entries:
      - file: docs/install
      - file: docs/notebooks
      - file: docs/images
      - file: docs/glossary
      - file: docs/teaching
  - caption: The library
    entries:
      - file: docs/scoring
      - file: docs/ambiguity
      - file: docs/aggregation
      - file: docs/compare
      - file: docs/recorder
      - file: docs/labels
      - file: docs/reference
  - caption: The command
    entries:
      - file: notebooks/beyond/14_your_own_crowd
      - file: docs/commands
      - file: docs/formats
  - caption: The project
    entries:
      - file: docs/benchmarks
      - file: docs/architecture
      - file: CHANGELOG
