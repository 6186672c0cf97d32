import type { Evidence } from "../api/schema";

export const VERDICTS: Record<Evidence["verdict"], { label: string; tone: string }> = {
  supported: { label: "Supported", tone: "good" },
  partial: { label: "Partly supported", tone: "doubt" },
  unsupported: { label: "Unsupported", tone: "bad" },
  unchecked: { label: "Not checked", tone: "" },
};

export const isDoubtful = ({ verdict }: Evidence) =>
  verdict === "unsupported" || verdict === "partial";

export function reasonFor({ verdict, missing, source }: Evidence) {
  if (missing.length) return `Not in the source: ${missing.join("; ")}`;
  if (verdict === "supported") return "The source says this in much the same words.";
  if (verdict === "partial") return "The source holds only part of this.";
  if (verdict === "unchecked") return "This could not be compared with the source.";
  return source ? "The closest source does not say this." : "No source says this.";
}

export const CAVEAT =
  "This check compares wording; it does not prove truth. In tests it called 2% of faithful " +
  "sentences unsupported and 21% partly supported. It missed 4% of planted errors, and over " +
  "half of those that swapped two numbers or names of the same source.";
