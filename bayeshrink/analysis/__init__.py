"""Scores, effects and risk studies, as functions of a Sample and a Fit."""
