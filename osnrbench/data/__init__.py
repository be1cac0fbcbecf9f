"""Datasets: recipes, the plan of examples, generation, storage and distribution."""
