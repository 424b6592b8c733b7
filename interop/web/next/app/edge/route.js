import { report } from "../../../features.js";

export const runtime = "edge";
export const GET = async () => new Response(await report());
