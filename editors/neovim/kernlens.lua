-- Sets up nvim-dap for kernlens. See docs/dap.md.
local dap = require("dap")

vim.filetype.add({ extension = { cl = "opencl", clcpp = "opencl" } })
dap.adapters.kernlens = { type = "executable", command = "kernlens", args = { "dap" } }
dap.configurations.opencl = {
  {
    type = "kernlens",
    request = "launch",
    name = "Debug the .sim file beside this kernel",
    program = "${fileDirname}/${fileBasenameNoExtension}.sim",
    cwd = "${workspaceFolder}",
  },
}
