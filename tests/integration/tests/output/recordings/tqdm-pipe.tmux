warning: loss is nan
epoch: 100%|██████████| 3/3 [00:00<00:00, 11.72it/s]
saved
