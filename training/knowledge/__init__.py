"""Knowledge bases: ontologies in, a lexicon and concept vectors out."""
