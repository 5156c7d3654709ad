"""Turns a program into the stages and steps that the C++ interpreter runs."""
