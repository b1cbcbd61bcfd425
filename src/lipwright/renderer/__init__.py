"""The render loop, and the two things that drive it: sound files and live sound."""
