// The settings form. The server describes its fields and validates their values (../form.py).

import { createElement, getElement } from "./dom.js";
import { stripBackticks } from "./format.js";

const INITIALLY_OPEN_TOPICS = ["World", "Fleet"];

const [form, fieldContainer, restartButton] = ["settings", "fields", "restart"].map(getElement);
let currentFields = [];

const getInputValue = (input) => (input.type === "checkbox" ? String(input.checked) : input.value);
const formatLabel = (name) => name[0].toUpperCase() + name.slice(1).replace(/[._]/g, " ");

function createInput({ name, value, choices, is_checkbox: isCheckbox }) {
  if (isCheckbox) {
    return createElement("input", { name, type: "checkbox", checked: value === "true" });
  }
  if (choices) {
    const createOption = (choice) => new Option(choice || "auto", choice, false, choice === value);
    return createElement("select", { name }, ...choices.map(createOption));
  }
  const properties = { name, value, placeholder: "auto", autocomplete: "off", spellcheck: false };
  return createElement("input", properties);
}

function createFieldRow(field, isEditable) {
  const input = createInput(field);
  input.disabled = !isEditable;
  const row = createElement(
    "div",
    { className: "field" },
    createElement("label", { title: field.description }, formatLabel(field.name), input),
    createElement("p", { className: "error", role: "alert" }),
  );
  if (field.suggestions) {
    const id = `${field.name}-list`;
    const options = field.suggestions.map((suggestion) => new Option(suggestion));
    row.append(createElement("datalist", { id }, ...options));
    input.setAttribute("list", id);
  }
  return row;
}

function listOpenTopics() {
  const sections = [...fieldContainer.children];
  if (!sections.length) return INITIALLY_OPEN_TOPICS;
  return sections.filter((section) => section.open).map((section) => section.id);
}

/** Rebuild the form with one collapsible section per topic. Open sections stay open. */
export function renderForm(fields, isEditable) {
  const openTopics = listOpenTopics();
  const topics = new Set([...INITIALLY_OPEN_TOPICS, ...fields.map((field) => field.topic)]);
  const sections = [...topics].map((topic) => {
    const topicFields = fields.filter((field) => field.topic === topic);
    return createElement(
      "details",
      { id: topic, open: openTopics.includes(topic) },
      createElement("summary", {}, topic),
      ...topicFields.map((field) => createFieldRow(field, isEditable)),
    );
  });
  currentFields = fields;
  fieldContainer.replaceChildren(...sections);
  restartButton.classList.remove("primary");
}

function collectChangedFields() {
  const changedFields = {};
  for (const { name, value } of currentFields) {
    const inputValue = getInputValue(form.elements[name]);
    if (inputValue !== value) changedFields[name] = inputValue;
  }
  return changedFields;
}

/** Show an error reply beside its field, or in the form's footer if it has no field. */
function showValidationError({ field_name: fieldName, error }) {
  const input = form.elements[fieldName];
  const errorElement = input?.closest(".field").querySelector(".error") ?? getElement("form-error");
  errorElement.textContent = stripBackticks(error);
  if (!input) return;
  input.ariaInvalid = true;
  input.closest("details").open = true;
  input.focus();
  errorElement.scrollIntoView({ block: "nearest" });
}

/** `onSubmit` takes the text of each changed field by name, and resolves to the server's reply. */
export function bindForm(onSubmit) {
  form.oninput = () => {
    restartButton.classList.toggle("primary", Object.keys(collectChangedFields()).length > 0);
  };
  form.addEventListener("focusin", ({ target }) => {
    const description = currentFields.find((field) => field.name === target.name)?.description;
    if (description) getElement("field-description").textContent = stripBackticks(description);
  });
  form.onsubmit = async (event) => {
    event.preventDefault();
    for (const errorElement of form.querySelectorAll(".error")) errorElement.textContent = "";
    for (const input of form.elements) input.ariaInvalid = null;
    const reply = await onSubmit(collectChangedFields());
    if (reply.error) showValidationError(reply);
  };
}
