"""Races Muster against Slurm and HyperQueue, in one run and with equal slots."""
