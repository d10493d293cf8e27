site_name: lightning-magnet
site_description: Learned work allocation for robot teams
use_directory_urls: false  # so that site/index.html works with no server
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # which would be fetched from Google
  features: [navigation.sections, navigation.footer, content.code.copy]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/docstrings.py]
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_root_toc_entry: false
            show_source: false
            docstring_options: {warn_missing_types: false}

nav:
  - index.md
  - how-to/install.md
  - Tutorials:
      - tutorials/first-training.md
      - tutorials/first-plan.md
      - tutorials/first-live-day.md
  - How to plan:
      - how-to/solve.md
      - how-to/too-much-work.md
      - how-to/loads-and-batteries.md
      - how-to/search-and-rescue.md
      - how-to/replan.md
      - how-to/simulate.md
      - how-to/live-fleet.md
      - how-to/serve.md
  - How to train:
      - how-to/train.md
      - how-to/gpus.md
      - how-to/sweep.md
      - how-to/wandb.md
      - how-to/compare.md
      - how-to/reproduce.md
      - how-to/past-plans.md
      - how-to/dispatch-waves.md
  - How to extend:
      - how-to/extend.md
      - how-to/train-a-policy.md
      - how-to/step-the-search.md
  - Concepts:
      - concepts/assignment.md
      - concepts/scheduling.md
      - concepts/solvers.md
      - concepts/models.md
      - concepts/dispatch.md
      - concepts/glossary.md
      - concepts/bibliography.md
  - results.md
  - Reference:
      - reference/commands.md
      - reference/config.md
      - reference/workbooks.md
      - reference/cells.md
      - reference/travel.md
      - reference/formats.md
      - reference/replanning.md
      - reference/generators.md
      - reference/environments.md
      - reference/limits.md
      - reference/api.md
  - For contributors:
      - architecture.md
      - adding-a-term.md
