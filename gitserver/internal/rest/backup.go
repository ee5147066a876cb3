package rest

func (a *API) backupRoutes() {}
