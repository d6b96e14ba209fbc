format: jb-book
root: book/welcome
parts:
  - caption: Before you start
    chapters:
      - file: book/running
      - file: book/playground
  - caption: From classes to distances
    numbered: 1
    chapters:
      - file: chapters/01_cross_entropy
      - file: chapters/02_pair_loss
      - file: chapters/03_triplets
  - caption: Contrastive learning
    numbered: 1
    chapters:
      - file: chapters/04_supcon
      - file: chapters/05_two_stage
  - caption: Few-shot learning
    numbered: 1
    chapters:
      - file: chapters/06_prototypes
      - file: chapters/07_omniglot
  - caption: Going further
    numbered: 1
    chapters:
      - file: chapters/08_limits
      - file: chapters/09_your_data
  - caption: Where it wins
    numbered: 1
    chapters:
      - file: chapters/10_search
      - file: chapters/11_two_towers
  - caption: At your elbow
    chapters:
      - file: book/choosing
      - file: book/diagnosing
      - file: book/notation
  - caption: Reference
    chapters:
      - file: book/library
      - file: book/estimators
      - file: book/results
      - file: book/api
        sections:
          - file: book/api/losses
          - file: book/api/models
          - file: book/api/data
          - file: book/api/training
          - file: book/api/evaluation
          - file: book/api/estimators
          - file: book/api/experiments
          - file: book/api/plots
          - file: book/api/widgets
          - file: book/api/exercises
      - file: book/speed
      - file: book/instructors
      - file: book/contributing
      - file: book/bibliography
