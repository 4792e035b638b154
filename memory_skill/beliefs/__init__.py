"""A belief's confidence: how evidence moves it, how that is recorded, and how it decays."""
