"""The numerical side of each kind of model: sorts, distances, stages and worths."""
