contract: filter
versions:
  1: {schema: filter.schema.json}
