"use client";

import { useEffect } from "react";

import { report } from "../../../features.js";

export default function Page() {
  useEffect(() => void (globalThis.report = report), []);
  return null;
}
