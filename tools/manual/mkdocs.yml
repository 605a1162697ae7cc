# MkDocs' settings. __main__.py adds the folders and the navigation.
site_name: loomtile
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # which would come from another host
  icon:
    logo: material/view-grid-outline
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      accent: deep orange
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      accent: deep orange
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.prune
    - navigation.tabs
    - toc.follow
extra_css: [assets/manual.css]
extra:
  polyfills: [assets/iframe-worker.js]

plugins:
  - offline
  - search:
      separator: '[\s,:!=\[\]()"`/|{}]+|\.(?!\d)|&[lg]t;'
      pipeline: [trimmer]  # no stop words, since `at`, `on`, `is` and `where` are names

markdown_extensions:
  - attr_list
  - tables
  - pymdownx.highlight:
      extend_pygments_lang:
        - {name: cuda, lang: cpp}
        - {name: error, lang: text}
        - {name: output, lang: text}
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as GitHub's
