title: Near and Far
author: the Near and Far authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build, tests, ".*", book/_generated, mllib, node_modules]

execute:
  execute_notebooks: "off"  # the book shows the committed outputs; `make chapters` renews them

parse:
  myst_enable_extensions: [dollarmath, deflist]

# The address comes from BOOK_REPOSITORY when the book is built. See tools/publishing.py.
repository:
  url: ""

sphinx:
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.autosummary, sphinx.ext.napoleon]
  local_extensions:
    tools.computing: .
    tools.links: .
    tools.outputs: .
    tools.passages: .
    tools.publishing: .
    tools.reference: .
  recursive_update: true
  config:
    html_static_path: [book/_static]
    html_css_files: [course.css]
    html_context: {default_mode: auto}
    html_theme_options:
      back_to_top_button: false  # it would cover the controls of a widget
      navbar_persistent: []  # the theme would show a second search bar, and break the phone menu
    html_js_files: [reading.js, search.js]
    html_show_search_summary: false  # see tools/passages.py
    autosummary_generate: false
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    myst_heading_anchors: 3
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    add_module_names: false
    toc_object_entries: false
