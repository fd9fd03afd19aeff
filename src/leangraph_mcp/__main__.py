from leangraph_mcp import main

raise SystemExit(main())
