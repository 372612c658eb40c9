# VS Code takes an adapter's program only from within its extension.
exec kernlens dap
