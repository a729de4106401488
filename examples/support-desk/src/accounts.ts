export interface Account {
  id: string;
  /** The tenant. */
  shop: string;
  isManager: boolean;
}

export const accounts: Account[] = ["north", "south"].flatMap((shop) =>
  ["customer", "manager", "deputy-manager"].map((role) => ({
    id: `${role}@${shop}`,
    shop,
    isManager: role !== "customer",
  })),
);
