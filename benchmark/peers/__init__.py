"""Runs Tessera and its peers on the same cases, each in a process of its own."""
