"""From mouth targets to pictures: the exemplar bank, unit selection, the compositor and the base video."""
