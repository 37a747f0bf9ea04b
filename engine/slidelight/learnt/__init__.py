"""What a model learnt, across a cohort: the strongest tiles for each answer, and maps of tiles and of slides."""
