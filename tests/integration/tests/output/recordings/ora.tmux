first line stays
⚠ cache is stale
✔ built
