// The Save menu: save the session on the server, or download a file.

import { downloadBlob, getElement, showToast } from "./dom.js";
import { formatInteger } from "./format.js";

export function bindSaveMenu(sendCommand) {
  async function saveSession() {
    const { error, directory, tick, digest } = await sendCommand("save_run", {}, "Saving…");
    if (error) return;
    const shortDigest = digest.slice(0, 16);
    showToast(`Saved to ${directory} at tick ${formatInteger(tick)}, with digest ${shortDigest}.`);
  }

  async function downloadExport(exportKind) {
    const reply = await sendCommand("export_file", { export_kind: exportKind });
    if (!reply.error) downloadBlob(reply.file_name, new Blob([reply.text]));
  }

  function downloadScreenshot() {
    getElement("map").toBlob((blob) => downloadBlob("gaea.png", blob));
  }

  const menu = getElement("save-menu");
  menu.onclick = () => menu.hidePopover();
  getElement("save-session").onclick = saveSession;
  getElement("save-screenshot").onclick = downloadScreenshot;
  for (const button of menu.querySelectorAll("[data-export-kind]")) {
    button.onclick = () => downloadExport(button.dataset.exportKind);
  }
}
