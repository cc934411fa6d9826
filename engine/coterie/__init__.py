"""Coterie: a social inference engine on Neo4j."""
