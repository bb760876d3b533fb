"""Recipes: a few changes that anyone could apply without the model, and the rows they work on."""

from domcon_app.adversary.recipes.recipe import Recipe, Step, applied, first_recipes, recipe_finds
from domcon_app.adversary.recipes.search import find_recipes
