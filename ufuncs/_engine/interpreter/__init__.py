"""Turns a lowered program into a schedule: the stages and steps that the C++ interpreter runs."""
