"""The page that shows what a model learnt."""
