"""Real masters with thousands of simulated hosts, and a million jobs."""
