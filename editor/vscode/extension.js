const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("arr");
  client = new LanguageClient(
    "arr",
    "Arr",
    { command: settings.get("command"), args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "arr" })),
      initializationOptions: { path: settings.get("path") },
      synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.arr") },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
