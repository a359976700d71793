# What `make` runs: each chapter at its defaults, on generated data. Chapter 09 needs the real datasets.
notebooks:
  - 00_overview
  - 01_data
  - 02_big_five
  - 03_personality_mf
  - 04_active_learning
  - 05_cross_domain
  - 06_personality_neighbours
  - 07_cold_start_boundary
  - 08_beyond_the_papers
  - 10_your_data
  - 11_is_it_personality
  - 12_what_to_ask
