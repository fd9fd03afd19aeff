from leangraph._cli import main

raise SystemExit(main())
