"""From video files to one training set: clips, their analysis, and the active speaker."""
