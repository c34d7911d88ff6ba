Collecting demo==1.0
  Downloading http://127.0.0.1:38369/demo-1.0-py3-none-any.whl (300 kB)
     ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━ 300.7/300.7 kB 166.9 kB/s eta 0:00:00
Saved ./demo-1.0-py3-none-any.whl
Successfully downloaded demo
