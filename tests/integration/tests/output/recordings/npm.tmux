
added 2 packages in 592ms
